/* Stands in for ctf_graph.c in a build without libbabeltrace2. */
#include "src/export/ctf/ctf_graph.h"

bool ctf_graph_is_available(struct error *error)
{
    return error_set(error, "this build has no libbabeltrace2, which --format ctf needs. Install the Debian "
                            "package libbabeltrace2-dev, and build itmtop again.");
}

bool ctf_graph_run(const struct ctf_schema *schema, FILE *messages, const char *folder, struct error *error)
{
    (void)schema, (void)messages, (void)folder;
    return ctf_graph_is_available(error);
}
