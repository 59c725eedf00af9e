"""The commands that read the catalogs: the \\d family, \\l, \\z, \\sf, \\sv and \\lo_list."""
