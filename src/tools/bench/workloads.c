/* The steps that the suite "steps" times. */
#include "steps.h"

/* clang-format off */
#define READ(field) {HALO_ARG_READ, field}
#define CELL(field) {HALO_ARG_READ_CELL, field}
#define WRITE(field) {HALO_ARG_WRITE, field}
#define UPDATE(field) {HALO_ARG_UPDATE, field}
#define SUM(reduction) {HALO_ARG_SUM, reduction}
#define MAX(reduction) {HALO_ARG_MAX, reduction}
#define RESULT(reduction) {HALO_ARG_RESULT, reduction}

enum { U, V, W, Z };
enum { X, R, P, Q }; /* of conjugate gradients */

const Workload workloads[] = {
    {"heat2d", .dimensions = 2, .field_count = 2, .radius = 1, .traffic = 2, .stages = {
        {EXCHANGE, .operands = {UPDATE(U)}},
        {KERNEL, "heat2d", .operands = {READ(U), WRITE(V)}},
        {SWAP, .operands = {UPDATE(U), UPDATE(V)}}}},
    {"heat3d", .dimensions = 3, .field_count = 2, .radius = 1, .traffic = 2, .stages = {
        {EXCHANGE, .operands = {UPDATE(U)}},
        {KERNEL, "heat3d", .operands = {READ(U), WRITE(V)}},
        {SWAP, .operands = {UPDATE(U), UPDATE(V)}}}},
    {"stencil", .dimensions = 3, .field_count = 2, .radius = 1, .traffic = 2, .stages = {
        {EXCHANGE, .operands = {UPDATE(U)}},
        {KERNEL, "heat3d", .operands = {READ(U), WRITE(V)}, .names = "u, next", .stencil =
         "next(0,0,0) = u(0,0,0) + 0.15f * ((u(-1,0,0) + u(1,0,0)) + (u(0,-1,0) + u(0,1,0)) +"
         "                                  (u(0,0,-1) + u(0,0,1)) - 6.0f * u(0,0,0));"},
        {SWAP, .operands = {UPDATE(U), UPDATE(V)}}}},
    {"clamped", .dimensions = 3, .field_count = 2, .radius = 1, .single_device = true, .traffic = 2,
     .stages = {
        {EXCHANGE, .operands = {UPDATE(U)}},
        {KERNEL, "clamped", .operands = {READ(U), WRITE(V)}},
        {SWAP, .operands = {UPDATE(U), UPDATE(V)}}}},
    {"wave8", .dimensions = 3, .field_count = 3, .radius = 4, .traffic = 4, .stages = {
        {EXCHANGE, .operands = {UPDATE(U)}},
        {KERNEL, "wave", .operands = {READ(U), UPDATE(V), CELL(W)}},
        {SWAP, .operands = {UPDATE(U), UPDATE(V)}}}},
    {"jacobi", .dimensions = 2, .field_count = 2, .radius = 1, .traffic = 2, .stages = {
        {EXCHANGE, .operands = {UPDATE(U)}},
        {KERNEL, "jacobi", .operands = {READ(U), WRITE(V), RESULT(SQUARES), SUM(SQUARES)}},
        {SWAP, .operands = {UPDATE(U), UPDATE(V)}}}},
    /* The exchange and the sums keep its three passes apart. */
    {"cg", .dimensions = 2, .field_count = 4, .radius = 1, .doubles = true, .traffic = 3 + 2 + 6,
     .stages = {
        {KERNEL, "cg_direction",
         .operands = {UPDATE(P), CELL(R), RESULT(SQUARES), RESULT(OLD_SQUARES)}},
        {EXCHANGE, .operands = {UPDATE(P)}},
        {KERNEL, "cg_product", .operands = {READ(P), WRITE(Q), SUM(ENERGY)}},
        {KERNEL, "cg_advance",
         .operands = {UPDATE(X), UPDATE(R), CELL(P), CELL(Q), RESULT(SQUARES),
                      RESULT(ENERGY), SUM(SQUARES), MAX(OLD_SQUARES)}}}},
    {"chain", .dimensions = 2, .field_count = 4, .radius = 1, .traffic = 4, .stages = {
        {EXCHANGE, .operands = {UPDATE(U), UPDATE(V)}},
        {KERNEL, "heat2d", .operands = {READ(U), WRITE(W)}},
        {KERNEL, "heat2d", .operands = {READ(V), WRITE(Z)}},
        {KERNEL, "blend", .operands = {CELL(V), UPDATE(W)}},
        {KERNEL, "blend", .operands = {CELL(U), UPDATE(Z)}},
        {KERNEL, "blend", .operands = {CELL(Z), UPDATE(W)}},
        {KERNEL, "blend", .operands = {CELL(W), UPDATE(Z)}},
        {SWAP, .operands = {UPDATE(U), UPDATE(W)}},
        {SWAP, .operands = {UPDATE(V), UPDATE(Z)}}}},
};
/* clang-format on */

const size_t workload_count = LENGTH(workloads);
