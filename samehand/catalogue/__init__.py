"""What an archive's own tables say about its pages. Start at `entries`."""
