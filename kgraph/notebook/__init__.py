"""Results as pictures, tables and DataFrames, the cell magics, and the explorer."""
