"""What is known of each model: one data table, and its look-up. Internal."""
