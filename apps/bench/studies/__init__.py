"""Studies of accuracy. Each trains models, and prints its own table."""
