"""`report.html`, one page that needs no network and runs no script, and the views that the review
page shares with it."""
