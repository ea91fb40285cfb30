"""The third stage: doing a plan's arithmetic.

It takes a factor graph with its plan, and the observed states of one case or of many. It gives
their `Weights`, in floats, in logarithms or in exact numbers.

`program` keeps plans for use again, chooses how to run each, and guards against underflow.
`contract` is the loop over the steps, `circuit` is a faster form for a plan that is run often, and
`cores` shares long work among threads.
"""
