"""Local terms, one method a file."""
