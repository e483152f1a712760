"""Run exported brains: in Python, as C on this computer, and on emulated processors."""

import re
import runpy
import subprocess

import numpy as np

import evolver
from protocol.brain import brain_of
from protocol.genome import Io, Species
from protocol.networks import inhibition
from protocol.networks.machinery.catalogue import KINDS
from tests.support.common import needs, random_genes, species, task_with

STRICT = ["-std=gnu99", "-O2", "-Wall", "-Wextra", "-pedantic", "-Werror"]  # gnu99 lets gcc fuse, where c99 would not
MODELS = [*(name for name, kind in KINDS.items() if kind.is_built_in), inhibition.MODEL]

DRIVER = """
static void run_NAME(void) {
    NAME_state state;
    float inputs[UPPER_INPUTS + 1], outputs[UPPER_OUTPUTS];
    float check = NAME_check();
    int step;
    fwrite(&check, 4, 1, stdout);
    memset(&state, 0x7F, sizeof state);
    NAME_reset(&state);
    for (step = 0; step < STEPS && fread(inputs, 4, UPPER_INPUTS, stdin) == UPPER_INPUTS; step++) {
        NAME_step(&state, inputs, outputs);
        fwrite(outputs, 4, UPPER_OUTPUTS, stdout);
    }
}
"""

ON_AVR = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include "brain.h"

static const float trial[][BRAIN_INPUTS] PROGMEM = {ROWS};
extern uint8_t __heap_start;

static void say(uint32_t number) {
    int shift;
    for (shift = 28; shift >= -4; shift -= 4) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = shift < 0 ? '\\n' : "0123456789abcdef"[(number >> shift) & 15];
    }
}

static uint32_t bits(float real) {
    union { float real; uint32_t bits; } number = {real};
    return number.bits;
}

int main(void) {
    static brain_state state;
    static float inputs[BRAIN_INPUTS], outputs[BRAIN_OUTPUTS], wheels[2];
    void (*volatile step)(brain_state *, const float *, float *) = brain_step;
    uint8_t *place;
    uint16_t tick, at, eighths, most_eighths = 0;
    for (place = &__heap_start; (uint16_t)place < SP - 8; place++) *place = 0xA5;
    UCSR0B = 1 << TXEN0;
    TCCR1B = 1 << CS11;
    brain_reset(&state);
    for (tick = 0; tick < sizeof trial / sizeof trial[0]; tick++) {
        for (at = 0; at < BRAIN_INPUTS; at++) inputs[at] = pgm_read_float(&trial[tick][at]);
        TCNT1 = 0;
        step(&state, inputs, outputs);
        eighths = TCNT1;
        if (eighths > most_eighths) most_eighths = eighths;
        brain_wheels(outputs, wheels);
        for (at = 0; at < BRAIN_OUTPUTS; at++) say(bits(outputs[at]));
        for (at = 0; at < 2; at++) say(bits(wheels[at]));
    }
    say(bits(brain_check()));
    say(8UL * most_eighths);
    for (place = &__heap_start; *place == 0xA5; place++) {}
    say(((uint16_t)&__heap_start - RAMSTART) + (RAMEND + 1 - (uint16_t)place));
    cli();
    sleep_mode();
    return 0;
}
"""


def varied_genome(rng, model):
    """A random genome of any size, for the gantry or for a task with numbered inputs."""
    if model == inhibition.MODEL:
        contexts = [{"name": f"context {number}"} for number in range(rng.integers(1, 4))]
        kind = task_with(task="crayfish", crayfish={"contexts": contexts}).species
        return kind.with_genes(rng.integers(0, 3, (kind.layout.least, kind.layout.width)))
    wiring = rng.choice(["segments", "points"]).item()
    kind = species(model=model, wiring=wiring)
    if rng.random() < 0.5:
        io = Io(inputs=int(rng.integers(0, 9)), outputs=int(rng.integers(1, 5)))
        kind = Species(model=model, wiring=wiring, gas=True, task="own", io=io)
    return kind.with_genes(random_genes(rng, kind.layout, rng.choice([5, 8, 14, 14, 20, 32])))


def varied_inputs(rng, genome, steps):
    """Inputs that hold for a few steps at a time, so that gases build up."""
    count = len(brain_of(genome).input_names)
    low, high = (0, 25) if genome.behaviours else (0, 1) if genome.plan.camera else (-2, 2)
    rows = rng.uniform(low, high, (steps, count)).astype(np.float32)
    if genome.behaviours:
        rows[:, len(genome.behaviours) :] = rng.integers(0, 3, (steps, 1))
    return rows[np.cumsum(rng.random(steps) < 0.3) % steps]


def in_toolkit(genome, inputs):
    brain = brain_of(genome)
    return np.array([brain.think(row) for row in inputs], np.float32)


def in_python(path, inputs):
    names = runpy.run_path(str(path))
    assert names["check"]() == 0
    brain = names["Brain"]()
    outputs = np.array([brain.step(row) for row in inputs.tolist()])
    assert (outputs == outputs.astype(np.float32)).all()
    return outputs.astype(np.float32)


def in_c(headers, all_inputs, compiler, emulator=()):
    """Build one program from these headers. Return each one's outputs, laid end to end."""
    drivers = [DRIVER.replace("NAME", path.stem).replace("UPPER", path.stem.upper()) for path in headers]
    lines = ["#include <stdio.h>", "#include <string.h>", *(f'#include "{path.name}"' for path in headers), *drivers]
    lines += ["int main(void) {", *(f"run_{path.stem}();" for path in headers), "return 0; }\n"]
    source, program = headers[0].with_name("main.c"), headers[0].with_name("main")
    source.write_text("\n".join(lines))
    subprocess.run([*compiler, *STRICT, f"-DSTEPS={len(all_inputs[0])}", source, "-o", program], check=True)
    given = b"".join(inputs.tobytes() for inputs in all_inputs)
    return subprocess.run([*emulator, program], input=given, capture_output=True, check=True).stdout


def check_exports(folder, genomes, steps, compilers, emulator=()):
    """Assert that each genome's exports give the toolkit's bits."""
    rng = np.random.default_rng(0)
    all_inputs = [varied_inputs(rng, genome, steps) for genome in genomes]
    headers = [folder / f"brain{number}.h" for number in range(len(genomes))]
    expected = b""
    for genome, header, inputs in zip(genomes, headers, all_inputs, strict=True):
        outputs = in_toolkit(genome, inputs).tobytes()
        expected += np.float32(0).tobytes() + outputs
        evolver.export(genome, header)
        evolver.export(genome, header.with_suffix(".py"))
        assert in_python(header.with_suffix(".py"), inputs).tobytes() == outputs, header
    for compiler in compilers:
        assert in_c(headers, all_inputs, compiler, emulator) == expected, compiler


def arm_tools():
    """A compiler for a 32-bit Arm that can fuse a multiply and an add, and its emulator."""
    return [needs("arm-linux-gnueabihf-gcc"), "-mfpu=vfpv4", "-static"], [needs("qemu-arm")]


def on_avr(header, inputs):
    """Run a gantry's brain.h on an ATmega328P.

    Return each tick's outputs and wheels, and then its check, its most cycles in a step, and its bytes of RAM.
    """
    rows = ", ".join("{" + ", ".join(f"{value!s}f" for value in row) + "}" for row in inputs)
    source, program = header.with_name("avr.c"), header.with_name("avr.elf")
    source.write_text(ON_AVR.replace("ROWS", rows))
    subprocess.run([needs("avr-gcc"), "-mmcu=atmega328p", *STRICT, "-Os", source, "-o", program], check=True)
    emulator = [needs("simavr"), "--mcu", "atmega328p", "--freq", "16000000", program]
    said = subprocess.run(emulator, capture_output=True, text=True, check=True, timeout=60)
    words = np.array([int(word, 16) for word in re.findall(r"m([0-9a-f]{8})\.", said.stdout + said.stderr)], np.uint32)
    return words[:-3].view(np.float32).reshape(len(inputs), -1), *words[-3:].tolist()
