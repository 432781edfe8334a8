"""Schunck's and Zelek's own algorithms, and the experiments that test their claims."""
