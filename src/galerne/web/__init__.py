"""The web interface: a thin door over the use cases, as the API is.

A page is a function on a `routing.router()`, listed in `app.ROUTERS`. It takes `Who`, calls use cases, and gives
`rendering.render(request, "page.html", ...)` or `site.redirect(...)`. A `GalerneError` becomes an error page, or JSON
for `static/request.js`. Templates extend `base.html` and use `macros.html` and `plan.html`; each form that posts holds
`{{ ui.csrf_field(csrf) }}`. No script or style may be inline. Strings go through `_` or `ngettext`, in templates,
scripts (`static/i18n.js`) and Python (`languages.translator`), and into a catalogue under `locales/fr/`.
"""
