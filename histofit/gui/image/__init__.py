"""The picture and its region."""
