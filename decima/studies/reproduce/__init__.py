"""Runs the experiments of Mao et al. (SIGCOMM 2019), and reports our figures beside theirs."""
