"""An isolation spec interleaves the steps of several sessions, in one permutation after another."""
