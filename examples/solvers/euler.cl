/* Euler's equations of an ideal gas: limited linear slopes, the HLLC flux, and Heun's two stages.
 * A cell's state is its density, its momentum along x and y, and its total energy. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
/* Two cells must agree to the bit on the flux between them, or mass would leak. */
#pragma OPENCL FP_CONTRACT OFF

#define GAMMA 1.4
#define COURANT 0.8

static double4 load(global const double *cell, const halo_layout at)
{
    return (double4)(cell[0], cell[at.component], cell[2 * at.component], cell[3 * at.component]);
}

static void store(global double *cell, const halo_layout at, const double4 state)
{
    cell[0] = state.s0;
    cell[at.component] = state.s1;
    cell[2 * at.component] = state.s2;
    cell[3 * at.component] = state.s3;
}

/* Density, velocity and pressure. */
static double4 primitive(const double4 state)
{
    const double2 velocity = state.s12 * (1 / state.s0);
    const double kinetic = 0.5 * (state.s1 * velocity.x + state.s2 * velocity.y);
    return (double4)(state.s0, velocity, (GAMMA - 1) * (state.s3 - kinetic));
}

static double sound_speed(const double4 gas)
{
    return sqrt(GAMMA * gas.s3 / gas.s0);
}

/* Half the monotonized central slope: the central one, unless that would make a new extreme. */
static double4 half_slope(const double4 before, const double4 gas, const double4 after)
{
    const double4 left = gas - before, right = after - gas;
    const double4 size = fmin(0.25 * fabs(left + right), fmin(fabs(left), fabs(right)));
    return select((double4)(0), copysign(size, left), left * right > 0);
}

/* Through a face normal to the first velocity, between two primitive states. */
static double4 flux(const double4 left, const double4 right)
{
    const double left_sound = sound_speed(left), right_sound = sound_speed(right);
    const double slowest = fmin(left.s1 - left_sound, right.s1 - right_sound);
    const double fastest = fmax(left.s1 + left_sound, right.s1 + right_sound);
    const double left_mass = left.s0 * (slowest - left.s1),
                 right_mass = right.s0 * (fastest - right.s1);
    const double contact = (right.s3 - left.s3 + (left_mass * left.s1 - right_mass * right.s1)) /
                           (left_mass - right_mass);

    const double4 gas = contact >= 0 ? left : right;
    const double energy = gas.s3 / (GAMMA - 1) + 0.5 * gas.s0 * (gas.s1 * gas.s1 + gas.s2 * gas.s2);
    const double4 state = (double4)(gas.s0, gas.s0 * gas.s12, energy);
    const double4 upwind = gas.s1 * state + gas.s3 * (double4)(0, 1, 0, gas.s1);
    if (slowest >= 0 || fastest <= 0) {
        return upwind;
    }
    /* This form lets exactly no mass through a wall, where the contact stands still. */
    const double wave = contact >= 0 ? slowest : fastest;
    const double pressure = gas.s3 + gas.s0 * (wave - gas.s1) * (contact - gas.s1);
    return (contact * (wave * state - upwind) + wave * pressure * (double4)(0, 1, 0, contact)) /
           (wave - contact);
}

/* What enters a cell along x or y, less what leaves it. */
static double4 net_flux(global const double *cell, const halo_layout at, const bool along_y)
{
    double4 gas[5];
    for (int n = 0; n < 5; n++) {
        gas[n] = primitive(load(cell + (n - 2) * (along_y ? at.y : at.x), at));
        gas[n] = along_y ? gas[n].s0213 : gas[n];
    }
    const double4 slope = half_slope(gas[1], gas[2], gas[3]);
    const double4 net = flux(gas[1] + half_slope(gas[0], gas[1], gas[2]), gas[2] - slope) -
                        flux(gas[2] + slope, gas[3] - half_slope(gas[2], gas[3], gas[4]));
    return along_y ? net.s0213 : net;
}

static double4 advance(global const double *cell, const halo_layout at, const double dt_over_dx)
{
    return load(cell, at) + dt_over_dx * (net_flux(cell, at, false) + net_flux(cell, at, true));
}

/* Both stages read the time step that the last step's cells allowed. */
kernel void predict(const halo_launch launch, global const double *state, const halo_layout at,
                    global double *guess, const halo_layout guess_at, const double dx,
                    halo_result dt)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        const long i = halo_index(at, cell);
        store(guess + i, guess_at, advance(state + i, at, dt->f64 / dx));
    }
}

/* A step that would pass `end` changes nothing, and is idle. The time and that flag are
 * variables on the devices: maxima to which one cell alone contributes. */
kernel void correct(const halo_launch launch, global const double *guess, const halo_layout at,
                    global double *state, const halo_layout state_at, const double dx,
                    const double end, halo_result dt, halo_min next_dt, halo_result time,
                    halo_max next_time, halo_max idle)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count == 0) {
        return;
    }
    const long i = halo_index(at, cell);
    const bool fits = dt->f64 <= end - time->f64;
    double4 next = load(state + i, state_at);
    if (fits && dt->f64 > 0) {
        next = 0.5 * (next + advance(guess + i, at, dt->f64 / dx));
        store(state + i, state_at, next);
    }
    const double4 gas = primitive(next);
    const double speed = fabs(gas.s1) + fabs(gas.s2) + 2 * sound_speed(gas);
    /* A NaN stops the run. A negative pressure gives one, unless the density is negative too. */
    halo_contribute(next_dt, gas.s0 > 0 ? COURANT * dx / speed : NAN);
    if (all(halo_global(launch, cell).xy == 0)) {
        halo_contribute(next_time, fits ? time->f64 + dt->f64 : time->f64);
        halo_contribute(idle, fits ? 0.0 : 1.0);
    }
}
