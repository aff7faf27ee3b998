"""What models need from the rows: immutable, built from a block, and mergeable."""
