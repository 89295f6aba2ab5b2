"""The decorator for a user's method, apart so that a plug-in's file imports little."""

from methods.plugin import plugin as plugin
