"""From files and addresses to page images: images, PDF, ZIP, IIIF, METS, ALTO and PAGE. Start at `reading`."""
