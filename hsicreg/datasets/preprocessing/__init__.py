"""What is done to the columns before embedding."""
