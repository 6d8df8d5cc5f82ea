#include "src/elf/svd.h"

#include "probe/base/memory.h"
#include "probe/base/text.h"
#include "probe/base/whole_file.h"
#include "src/elf/vector_table.h"

#include <errno.h>
#include <expat.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"

enum {
    TEXT_SIZE = 128,
    DEPTH_LIMIT = 64,
};

struct svd {
    atomic_bool has_names;
    char names[VECTOR_LIMIT][TEXT_SIZE];
};

struct parse {
    XML_Parser parser;
    const char *path;
    struct error *error;
    struct svd *svd;
    bool failed, named_any;
    unsigned depth, interrupt_depth; /* the latter is 0 outside <interrupt> */
    char name[TEXT_SIZE], value[TEXT_SIZE];
    char *text; /* whichever of those is being read, or NULL */
};

static void refuse(struct parse *parse, const char *cause)
{
    if (!parse->failed)
        error_set(parse->error, "%s, line %lu: %s. Give the chip's CMSIS-SVD file, as its vendor ships it.",
                  parse->path, (unsigned long)XML_GetCurrentLineNumber(parse->parser), cause);
    parse->failed = true;
    XML_StopParser(parse->parser, XML_FALSE);
}

static void trim(char *text)
{
    const size_t length = strlen(text);
    if (length && text[length - 1] == ' ')
        text[length - 1] = '\0';
}

/* Each peripheral on a shared line repeats the interrupt, under the same name or its own. */
static void add_name(char *names, const char *name)
{
    const size_t length = strlen(name), used = strlen(names);
    for (const char *at = names; *at; at += strcspn(at, "/"), at += *at == '/')
        if (strncmp(at, name, length) == 0 && (at[length] == '/' || !at[length]))
            return;
    if (used + (used > 0) + length >= TEXT_SIZE)
        return;
    if (used)
        names[used] = '/';
    memcpy(names + used + (used > 0), name, length + 1);
}

static void end_interrupt(struct parse *parse)
{
    trim(parse->name);
    trim(parse->value);
    char *end;
    const long irq = strtol(parse->value, &end, strncasecmp(parse->value, "0x", 2) == 0 ? 16 : 10);
    if (!parse->name[0] || end == parse->value || *end) {
        refuse(parse, "an <interrupt> needs a <name> and a whole number as its <value>");
    } else if (irq >= 0 && irq < VECTOR_LIMIT - VECTOR_FIRST_IRQ) {
        /* Some vendors list the core's exceptions too, below 0. The architecture has names for those. */
        add_name(parse->svd->names[VECTOR_FIRST_IRQ + irq], parse->name);
        parse->named_any = true;
    }
    parse->name[0] = parse->value[0] = '\0';
}

static void XMLCALL start_element(void *context, const char *element, const char **attributes)
{
    struct parse *parse = context;
    (void)attributes;
    parse->text = NULL;
    if (++parse->depth == 1 && strcmp(element, "device") != 0) {
        refuse(parse, "this is XML, but not SVD, which begins with <device>");
    } else if (parse->depth > DEPTH_LIMIT) {
        refuse(parse, "elements nest more than 64 deep");
    } else if (strcmp(element, "interrupt") == 0) {
        parse->interrupt_depth = parse->depth;
        parse->name[0] = parse->value[0] = '\0';
    } else if (parse->interrupt_depth && parse->depth == parse->interrupt_depth + 1) {
        parse->text = strcmp(element, "name") == 0    ? parse->name
                      : strcmp(element, "value") == 0 ? parse->value
                                                      : NULL;
        /* Arm's CMSDK files put the names and values of several interrupts in one element. */
        if (parse->text && parse->text[0])
            end_interrupt(parse);
    }
}

static void XMLCALL take_text(void *context, const char *text, int length)
{
    struct parse *parse = context;
    size_t used = parse->text ? strlen(parse->text) : 0;
    for (int i = 0; parse->text && i < length; i++) {
        if (strchr(SPACES, text[i]) && (used == 0 || parse->text[used - 1] == ' '))
            continue;
        if (used == TEXT_SIZE - 1) {
            refuse(parse, "an interrupt's name or value is longer than 127 bytes");
            return;
        }
        parse->text[used++] = (char)(strchr(SPACES, text[i]) ? ' ' : text[i]);
        parse->text[used] = '\0';
    }
}

static void XMLCALL end_element(void *context, const char *element)
{
    struct parse *parse = context;
    (void)element;
    parse->text = NULL;
    if (parse->depth-- == parse->interrupt_depth) {
        parse->interrupt_depth = 0;
        end_interrupt(parse);
    }
}

/* Entities can be declared only here, and nothing outside the file is ever read. */
static void XMLCALL start_doctype(void *context, const char *name, const char *system, const char *public_id,
                                  int has_internal_subset)
{
    (void)name;
    (void)system;
    (void)public_id;
    if (has_internal_subset)
        refuse(context, "its DOCTYPE has declarations, such as entities, which are not read");
}

static bool parse_content(struct svd *svd, const char *path, const struct whole_file *content,
                          struct error *error)
{
    struct parse parse = {.parser = XML_ParserCreate("UTF-8"), .path = path, .error = error, .svd = svd};
    if (!parse.parser)
        return error_set(error, "there is no memory to read %s.", path);
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, start_element, end_element);
    XML_SetCharacterDataHandler(parse.parser, take_text);
    XML_SetStartDoctypeDeclHandler(parse.parser, start_doctype);
    if (XML_Parse(parse.parser, (const char *)content->bytes, (int)content->size, XML_TRUE) !=
        XML_STATUS_OK) {
        char cause[160];
        snprintf(cause, sizeof cause, "this is damaged, or is not XML: %s",
                 XML_ErrorString(XML_GetErrorCode(parse.parser)));
        refuse(&parse, cause);
    } else if (!parse.named_any) {
        parse.failed = true;
        error_set(error, "%s names no interrupt, as some vendors' files do not. Leave --svd out.", path);
    }
    XML_ParserFree(parse.parser);
    return !parse.failed;
}

struct svd *svd_new(void)
{
    return must_calloc(1, sizeof(struct svd));
}

struct svd *svd_open(const char *path, struct error *error)
{
    struct whole_file content;
    const int failure = whole_file_read(path, (size_t)SVD_LIMIT_MIB << 20, &content);
    if (failure == EFBIG)
        error_set(error, "%s is larger than the limit of %d MiB for an SVD file. Check the path.", path,
                  SVD_LIMIT_MIB);
    else if (failure)
        error_set(error, "cannot read the SVD file %s: %s. Check the path.", path,
                  failure == ENODEV ? "it is not a regular file" : errno_text(failure).text);
    if (failure)
        return NULL;
    /* Vendors' files often hold Windows text in their descriptions, whatever encoding they declare. */
    text_make_utf8(&content);
    struct svd *svd = svd_new();
    svd->has_names = true;
    const bool parsed = parse_content(svd, path, &content, error);
    free(content.bytes);
    if (parsed)
        return svd;
    free(svd);
    return NULL;
}

void svd_add_name(struct svd *svd, uint16_t exception, const char *name)
{
    if (exception >= VECTOR_LIMIT || svd->names[exception][0])
        return;
    snprintf(svd->names[exception], TEXT_SIZE, "%s", name);
    svd->has_names = true;
}

bool svd_has_names(const struct svd *svd)
{
    return svd && svd->has_names;
}

void svd_close(struct svd *svd)
{
    free(svd);
}

const char *svd_interrupt_name(const struct svd *svd, uint16_t exception)
{
    return svd && exception < VECTOR_LIMIT && svd->names[exception][0] ? svd->names[exception] : NULL;
}
