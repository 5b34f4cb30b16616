"""From a table, or from named arrays, to a `Dataset`: what each column is for."""
