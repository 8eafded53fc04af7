"""What the reader has entered, kept in the user's data folder."""
