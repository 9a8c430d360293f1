/* Happens-before between commands. */
#include "model.h"

#include <stdlib.h>

/* In the order of submission, so each comes after its predecessors. */
static ARRAY(Command *) unsettled;

Command *command_create(Origin origin, Queue *queue)
{
    Command *command = allocate(sizeof *command);
    *command = (Command){.references = 1, .origin = origin, .queue = queue};
    if (queue != NULL) {
        queue->references++;
        command->origin.queue = queue->number;
        command->origin.device = queue->device;
    }
    return command;
}

Command *command_hold(Command *command)
{
    if (command != NULL) {
        command->references++;
    }
    return command;
}

void queue_drop(Queue *queue)
{
    if (queue != NULL && --queue->references == 0) {
        clock_free(&queue->settled);
        free(queue);
    }
}

/* Recurses one level at most: an unsettled command with predecessors is held by `unsettled`. */
void command_drop(Command *command) // NOLINT(misc-no-recursion)
{
    if (command == NULL || --command->references != 0) {
        return;
    }
    for (size_t i = 0; i < command->unsettled_predecessors.count; i++) {
        command_drop(command->unsettled_predecessors.items[i]);
    }
    free(command->unsettled_predecessors.items);
    uses_free(&command->uses);
    clock_free(&command->clock);
    queue_drop(command->queue);
    free(command);
}

void command_follow(Command *command, Command *predecessor)
{
    if (predecessor == NULL) {
        return;
    }
    if (predecessor->settled) {
        clock_join(&command->clock, &predecessor->clock);
    } else {
        ARRAY_PUSH(command->unsettled_predecessors, command_hold(predecessor));
    }
}

void command_follow_queue(Command *command)
{
    const Queue *queue = command->queue;
    command_follow(command, queue->barrier);
    if (!queue->out_of_order) {
        return;
    }
    clock_join(&command->clock, &queue->settled);
    for (size_t i = 0; i < unsettled.count; i++) {
        if (unsettled.items[i]->queue == queue) {
            command_follow(command, unsettled.items[i]);
        }
    }
}

/* Takes in the predecessors that have settled since; returns whether none is left. */
static bool catch_up(Command *command)
{
    while (command->unsettled_predecessors.count != 0) {
        Command *last =
            command->unsettled_predecessors.items[command->unsettled_predecessors.count - 1];
        if (!last->settled) {
            return false;
        }
        clock_join(&command->clock, &last->clock);
        command->unsettled_predecessors.count--;
        command_drop(last);
    }
    return true;
}

static bool try_to_settle(Command *command)
{
    if (!catch_up(command)) {
        return false;
    }
    command->settled = true;
    hazards_check(command);
    traffic_count(command);
    uses_free(&command->uses);
    if (command->queue->out_of_order) {
        clock_join(&command->queue->settled, &command->clock);
    }
    return true;
}

void command_submit(Command *command, bool is_barrier)
{
    Queue *queue = command->queue;
    command->place_in_queue = ++queue->enqueued;
    command_follow(command, queue->barrier);
    if (is_barrier || !queue->out_of_order) {
        Command *previous = queue->barrier;
        queue->barrier = command_hold(command);
        command_drop(previous);
    }
    if (!try_to_settle(command)) {
        ARRAY_PUSH(unsettled, command_hold(command));
    }
}

void command_set_user_event(Command *user_event)
{
    user_event->settled = true;
    size_t kept = 0;
    for (size_t i = 0; i < unsettled.count; i++) {
        Command *command = unsettled.items[i];
        if (try_to_settle(command)) {
            command_drop(command);
        } else {
            unsettled.items[kept++] = command;
        }
    }
    unsettled.count = kept;
}

void command_complete(Command *command)
{
    catch_up(command);
    clock_complete(&command->clock);
}
