"""Vessel widths after Bankhead, Scholfield, McGeown, Curtis, PLoS ONE 7(3), e32435, 2012.

Positions are (row, column), with pixel centres at whole numbers.
"""
