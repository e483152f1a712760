// A two-wheeled robot with three infrared distance sensors. Change the pins and `distanceMm` to suit yours.
// It answers "?" with three distances, and takes "LEFT RIGHT" as the wheels' power, from -100 to 100.

#define ON_ITS_OWN 0  // With 1, it needs no computer, and runs the brain.h beside this file.

const int SENSORS[3] = {A0, A1, A2};  // left, front and right
const int POWER[2] = {5, 6}, BACKWARDS[2] = {4, 7};  // of the left and the right motor
const unsigned long PATIENCE_MS = 500;

int distanceMm(int sensor) {
  return 48000L / max(analogRead(SENSORS[sensor]) - 20, 40);
}

void drive(int wheel, int percent) {
  digitalWrite(BACKWARDS[wheel], percent < 0);
  analogWrite(POWER[wheel], 255L * min(abs(percent), 100) / 100);
}

#if ON_ITS_OWN
#include "brain.h"

brain_state state;
unsigned long lastTick;

void setup() {
  for (int wheel = 0; wheel < 2; wheel++) pinMode(BACKWARDS[wheel], OUTPUT);
  brain_reset(&state);
}

void loop() {
  if (millis() - lastTick < 100) return;
  lastTick += 100;
  float inputs[BRAIN_INPUTS], outputs[BRAIN_OUTPUTS];
  for (int sensor = 0; sensor < 3; sensor++) inputs[sensor] = 1 - min(distanceMm(sensor) / 400.0, 1);
  brain_step(&state, inputs, outputs);
  for (int wheel = 0; wheel < 2; wheel++) drive(wheel, 100 * outputs[wheel]);
}

#else
unsigned long lastOrder;

void setup() {
  for (int wheel = 0; wheel < 2; wheel++) pinMode(BACKWARDS[wheel], OUTPUT);
  Serial.begin(115200);
  Serial.setTimeout(20);
}

void loop() {
  // A computer that has crashed can't say stop.
  if (millis() - lastOrder > PATIENCE_MS) for (int wheel = 0; wheel < 2; wheel++) drive(wheel, 0);
  if (!Serial.available()) return;
  String line = Serial.readStringUntil('\n');
  int left, right;
  if (line == "?") {
    for (int sensor = 0; sensor < 3; sensor++) {
      Serial.print(distanceMm(sensor));
      Serial.print(sensor < 2 ? ' ' : '\n');
    }
  } else if (sscanf(line.c_str(), "%d %d", &left, &right) == 2) {
    drive(0, left);
    drive(1, right);
    lastOrder = millis();
  }
}
#endif
