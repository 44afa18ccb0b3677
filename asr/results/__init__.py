"""Work on finished decodes: scoring them, rescoring them with outside LMs, and combining them."""
