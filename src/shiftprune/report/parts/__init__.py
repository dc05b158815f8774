"""What every page is made of: blocks, pictures, the template, and files for spreadsheets and papers."""
