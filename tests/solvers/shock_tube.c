#include "shock_tube.h"

#include <math.h>

#define GAMMA 1.4

typedef struct {
    double density, pressure;
} gas;

static const gas left = {1, 1}, right = {0.125, 0.1};

/* The jump in velocity across a wave that takes the gas to this pressure. */
static double velocity_jump(gas ahead, double pressure)
{
    if (pressure > ahead.pressure) {
        return (pressure - ahead.pressure) /
               sqrt(ahead.density * ((GAMMA + 1) * pressure + (GAMMA - 1) * ahead.pressure) / 2);
    }
    return 2 * sqrt(GAMMA * ahead.pressure / ahead.density) / (GAMMA - 1) *
           (pow(pressure / ahead.pressure, (GAMMA - 1) / (2 * GAMMA)) - 1);
}

/* The pressure between two gases that close in on each other at this speed. */
static double middle_pressure(gas a, gas b, double speed)
{
    double low = 0, high = 10;
    for (int i = 0; i < 60; i++) {
        const double middle = (low + high) / 2;
        *(velocity_jump(a, middle) + velocity_jump(b, middle) < speed ? &low : &high) = middle;
    }
    return low;
}

static gas shocked(gas ahead, double pressure)
{
    const double ratio = pressure / ahead.pressure, k = (GAMMA - 1) / (GAMMA + 1);
    return (gas){ahead.density * (ratio + k) / (k * ratio + 1), pressure};
}

double shock_tube_density(double x, double time)
{
    const gas behind = shocked(right, middle_pressure(left, right, 0));
    const double contact = velocity_jump(right, behind.pressure), speed = (x - 0.5) / time;
    if (speed > contact) {
        const double shock = contact * behind.density / (behind.density - right.density);
        return speed > shock ? right.density : behind.density;
    }
    const double fan = (2 - (GAMMA - 1) * fmax(speed / sqrt(GAMMA), -1)) / (GAMMA + 1);
    return fmax(pow(fan, 2 / (GAMMA - 1)), pow(behind.pressure, 1 / GAMMA));
}

double shock_tube_density_at_wall(void)
{
    const gas behind = shocked(right, middle_pressure(left, right, 0));
    const double speed = velocity_jump(right, behind.pressure);
    return shocked(behind, middle_pressure(behind, behind, 2 * speed)).density;
}
