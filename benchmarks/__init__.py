"""Every figure in docs/ comes from these scripts."""
