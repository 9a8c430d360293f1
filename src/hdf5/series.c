#include "series.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each frame has a line that starts like this, so the list can be read back without a parser. */
#define FRAME_START "  {\"step\": "

halo_status hl_frame_init(hl_frame *frame, const char *prefix, uint64_t step,
                          const halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    snprintf(frame->path, sizeof frame->path, "%s_%06" PRIu64 ".hdf", prefix, step);
    snprintf(frame->list_path, sizeof frame->list_path, "%s.hdf.series", prefix);
    frame->step = step;
    frame->time = (double)step;
    for (const halo_hdf5_scalar *scalar = scalars; scalar_count-- > 0; scalar++) {
        if (strcmp(scalar->name, "time") == 0) {
            frame->time = scalar->type == HALO_FLOAT64 ? scalar->value.f64
                          : scalar->type == HALO_INT64 ? (double)scalar->value.i64
                                                       : (double)scalar->value.u64;
        }
    }
    return isfinite(frame->time) ? HALO_OK
                                 : HL_H5_FAIL(HALO_ERROR_ARGUMENT, "a frame's time must be finite");
}

static halo_status copy_earlier_frames(const hl_frame *frame, FILE *text)
{
    FILE *old = fopen(frame->list_path, "r");
    bool failed = old == NULL && errno != ENOENT;
    char *line = NULL;
    size_t capacity = 0;
    while (old != NULL && getline(&line, &capacity, old) > 0) {
        const char *end = strrchr(line, '}');
        if (end != NULL && strncmp(line, FRAME_START, strlen(FRAME_START)) == 0 &&
            strtoull(line + strlen(FRAME_START), NULL, 10) < frame->step) {
            fprintf(text, "%.*s},\n", (int)(end - line), line);
        }
    }
    failed = failed || (old != NULL && ferror(old));
    const int cause = errno;
    free(line);
    if (old != NULL) {
        fclose(old);
    }
    return failed ? HL_H5_FAIL(HALO_ERROR_FILE, "cannot read '%s': %s", frame->list_path,
                               strerror(cause))
                  : HALO_OK;
}

static halo_status print_frame(const hl_frame *frame, FILE *text)
{
    /* The program's locale may have a decimal comma. */
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    HL_H5_TRY(hl_h5_allocated(plain));
    const locale_t before = uselocale(plain);
    fprintf(text, FRAME_START "%" PRIu64 ", \"time\": %.17g, \"name\": \"", frame->step,
            frame->time);
    uselocale(before);
    freelocale(plain);
    const char *slash = strrchr(frame->path, '/');
    for (const char *letter = slash != NULL ? slash + 1 : frame->path; *letter != '\0'; letter++) {
        if ((unsigned char)*letter < ' ' || *letter == '"' || *letter == '\\') {
            fprintf(text, "\\u%04x", (unsigned)*letter);
        } else {
            fputc(*letter, text);
        }
    }
    fputs("\"}\n", text);
    return HALO_OK;
}

static halo_status write_list(const hl_frame *frame, hl_draft *draft, char **bytes)
{
    /* The draft comes first, since it refuses what is not a file, and keeps other writers out. */
    HL_H5_TRY(hl_draft_open(draft, frame->list_path, 0, true));
    size_t size = 0;
    FILE *text = open_memstream(bytes, &size);
    HL_H5_TRY(hl_h5_allocated(text));
    fputs("{\"file-series-version\": \"1.0\", \"files\": [\n", text);
    halo_status status = copy_earlier_frames(frame, text);
    status = status == HALO_OK ? print_frame(frame, text) : status;
    fputs("]}\n", text);
    const bool is_whole = !ferror(text);
    HL_H5_TRY(fclose(text) == 0 && is_whole ? status : hl_h5_allocated(NULL));
    HL_H5_TRY(hl_draft_write(draft, *bytes, size, 0));
    return hl_draft_commit(draft);
}

halo_status hl_frame_list(const hl_frame *frame)
{
    hl_draft draft;
    char *bytes = NULL;
    const halo_status status = write_list(frame, &draft, &bytes);
    hl_draft_close(&draft);
    free(bytes);
    return status;
}
