"""An experiment's page, section by section."""
