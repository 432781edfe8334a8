"""The engine: Zelek's particles and likelihoods joined with Schunck's clustering and smoothing.

`workspace` lists the stages in order, and each stage has a module of its own.
"""
