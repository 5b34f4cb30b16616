"""From rows of text to a table with named columns."""
