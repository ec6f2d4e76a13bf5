"""Tests of building, packaging and installing avrflow."""
