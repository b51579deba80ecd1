"""Where the table is, among the titles, totals and footers of a sheet or a CSV file."""
