from evolver import uniform

INPUTS, OUTPUTS, STEPS = 1, 1, 100
STATE = ("degrees", "error")
WANTED = 20.0


def start(state):
    state.degrees = uniform(state, 15, 25)


def sense(state, inputs):
    inputs[0] = (state.degrees - WANTED) / 5


def step(state, outputs):
    state.degrees += 0.4 if outputs[0] > 0 else -0.2
    state.error += abs(state.degrees - WANTED) / STEPS
    return False


def score(state):
    return max(0.0, 1 - state.error / 10)
