"""Reading tables: from a file or a data frame to named columns of cells.

It takes a CSV, Parquet or Excel file, or any library's table in memory. It gives a
`DataTable`, which yields its columns a part at a time, and a `Header`, which says which column
holds which variable. It knows how cells spell numbers and gaps, but nothing of states. `files` also
writes tables.
"""
