"""Centers that move: a term's track through time, and the search for terms that have one."""
