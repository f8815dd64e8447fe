"""The five beat classes of ANSI/AAMI EC57, from WFDB's annotation symbols."""

SYMBOLS = {"N": "NLRej", "SVEB": "AaJS", "VEB": "VE", "F": "F", "Q": "/fQ"}
"""As in de Chazal et al. 2004."""
RARE_SYMBOLS = {"B": "N", "n": "N", "r": "VEB", "?": "Q"}
"""Beats that MIT-BIH lacks go with their nearest kin: B with L and R, n with e and j, r with V."""
PACED_SYMBOLS = "/f"

CLASSES = list(SYMBOLS)
POSITIVE = [index for index, name in enumerate(CLASSES) if name != "N"]
CLASS_OF = {
    symbol: CLASSES.index(name) for name, symbols in SYMBOLS.items() for symbol in symbols
} | {symbol: CLASSES.index(name) for symbol, name in RARE_SYMBOLS.items()}
"""Every other symbol marks a rhythm, noise, a wave or a comment, and is no beat."""
