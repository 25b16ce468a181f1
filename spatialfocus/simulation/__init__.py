"""Simulated query logs on real city populations, with a planted truth to check results against."""

lazy from spatialfocus.simulation.log import Simulation, simulate
lazy from spatialfocus.simulation.planted import Hub, Planted, Waypoint

__all__ = ["Hub", "Planted", "Simulation", "Waypoint", "simulate"]
