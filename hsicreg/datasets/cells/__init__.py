"""From the text of cells to numbers, dates and labels."""
