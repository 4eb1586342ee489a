# An executed plan step and its outcome.
Interaction step
Effect effect
