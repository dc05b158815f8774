"""The one reach into MLflow's insides. Kept out of the loader that models carry, an upgrade can mend it."""

import inspect

READS_OWN_INPUTS = "reads_own_inputs"


def leave_inputs_to_the_model() -> None:
    """Keep MLflow from checking requests against the declared inputs, which are there to be read.

    It would refuse integers for a `double`, categories, empty columns and plain arrays. The model takes all
    of these, and names what is wrong with a request itself. MLflow has no setting for this, and hands the
    loader no description of the model, so that is taken from the loader's caller.
    """
    for caller in inspect.stack(0)[1:3]:
        for description in list(caller.frame.f_locals.values()):
            if hasattr(type(description), "get_input_schema"):
                if (description.metadata or {}).get(READS_OWN_INPUTS):
                    vars(description)["get_input_schema"] = lambda: None
                return
