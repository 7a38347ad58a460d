"""Several graphs as one: paths go to their back ends, and searches ask them all."""
