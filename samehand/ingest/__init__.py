"""From files and addresses to stored pages."""
