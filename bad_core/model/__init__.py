"""The networks and samplers of BAD, in torch."""
