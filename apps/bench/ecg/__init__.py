"""The data, the training and the test conditions of the shipped `ecg` model."""
