"""What happens to scored boxes on the host: box voting, road users, the road filter, masking."""
