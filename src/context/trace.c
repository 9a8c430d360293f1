#include "context/trace.h"

#include "base/arithmetic.h"
#include "base/system.h"

#include <errno.h>
#include <stdio.h>

struct hl_trace {
    FILE *file;
    hl_text path, draft_path;
    uint32_t process;
    int64_t epoch;
    bool has_tracks;
};

static halo_status open_draft(hl_trace *trace, const char *path)
{
    HL_TRY(hl_text_append(&trace->path, "%s", path));
    if (trace->process > 0) {
        HL_TRY(hl_text_append(&trace->path, ".%u", trace->process));
    }
    HL_TRY(hl_text_append(&trace->draft_path, "%s.%" PRIx64 ".part", trace->path.items,
                          hl_hash((uint64_t)trace->epoch, (uintptr_t)trace)));
    trace->file = fopen(trace->draft_path.items, "w");
    HL_REQUIRE(trace->file != NULL, "cannot write the trace \"%s\": %s", trace->path.items,
               strerror(errno));
    fprintf(trace->file,
            "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{\"name\":\"libhalo\"}}",
            trace->process + 1);
    return HALO_OK;
}

halo_status hl_trace_open(hl_trace **trace, const char *path, uint32_t process)
{
    HL_TRY(HL_NEW(*trace, 1));
    (*trace)->process = process;
    (*trace)->epoch = hl_nanoseconds();
    return open_draft(*trace, path);
}

void hl_trace_close(hl_trace *trace)
{
    if (trace == NULL) {
        return;
    }
    if (trace->file != NULL) {
        fputs("\n]}\n", trace->file);
        const bool worth_keeping = trace->has_tracks && !ferror(trace->file);
        if (fclose(trace->file) != 0 || !worth_keeping ||
            rename(trace->draft_path.items, trace->path.items) != 0) {
            remove(trace->draft_path.items);
        }
    }
    free(trace->path.items);
    free(trace->draft_path.items);
    free(trace);
}

/* The length of the well-formed multi-byte UTF-8 sequence at `text`, or 0. */
static size_t sequence_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t length = text[0] >= 0xf8   ? 0
                          : text[0] >= 0xf0 ? 4
                          : text[0] >= 0xe0 ? 3
                          : text[0] >= 0xc0 ? 2
                                            : 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length
                                                                                         : 0;
}

static void write_escaped(FILE *file, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
        const size_t length = sequence_length(at);
        if (length > 0) {
            fwrite(at, 1, length, file);
            at += length - 1;
        } else if (*at < 0x20 || *at == '"' || *at == '\\' || *at >= 0x80) {
            fprintf(file, "\\u%04x", *at >= 0x80 ? 0xfffdU : *at);
        } else {
            fputc(*at, file);
        }
    }
}

void hl_trace_name_track(hl_trace *trace, uint32_t track, const char *name)
{
    fprintf(trace->file,
            ",\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"thread_name\",\"args\":{\"name\":\"",
            trace->process + 1, track + 1);
    write_escaped(trace->file, name);
    fputs("\"}}", trace->file);
    trace->has_tracks = true;
}

/* Integers only: a locale could turn the point of "%f" into a comma. */
static void write_microseconds(FILE *file, const char *key, int64_t nanoseconds)
{
    nanoseconds = hl_max(nanoseconds, 0);
    fprintf(file, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

void hl_trace_span(hl_trace *trace, uint32_t track, int64_t start, int64_t end, hl_label label)
{
    fprintf(trace->file, ",\n{\"ph\":\"X\",\"pid\":%u,\"tid\":%u", trace->process + 1, track + 1);
    write_microseconds(trace->file, "ts", start - trace->epoch);
    write_microseconds(trace->file, "dur", end - start);
    fprintf(trace->file, ",\"cat\":\"%s\",\"name\":\"%s", label.phase, label.phase);
    if (label.name != NULL && label.name[0] != '\0') {
        fputs(": ", trace->file);
        write_escaped(trace->file, label.name);
    }
    fputs("\"}", trace->file);
}
