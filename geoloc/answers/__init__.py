"""From a posterior over sites to what users see: a point, a radius, an area, a map."""
