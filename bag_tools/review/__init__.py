"""`ovood review`: a page on loopback for verdicts and missed objects."""
