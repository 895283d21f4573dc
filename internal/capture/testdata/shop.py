"""A Django site with the stock admin, and a page whose script posts JSON.

    shop.py DATABASE-FILE PASSWORD

It prints its port, and ends with its standard input.
"""
import itertools
import sys
import threading

import django
from django.conf import settings

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1], "OPTIONS": {"timeout": 60}}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=["django.contrib." + app for app in ("admin", "auth", "contenttypes", "sessions", "messages")],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": [
            "django.template.context_processors.request",
            "django.contrib.auth.context_processors.auth",
            "django.contrib.messages.context_processors.messages",
        ]},
    }],
)
django.setup()

from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpResponse, JsonResponse
from django.urls import path

PAGE = """<script>
const token = document.cookie.match(/csrftoken=([^;]+)/)[1];
const post = url => fetch(url, {method: "POST", headers: {"X-CSRFToken": token}}).then(reply => reply.json());
post("/orders/").then(order => post(`/orders/${order.id}/pay/`)).then(() => { window.paid = true });
</script>"""
numbers, unpaid = itertools.count(1), set()


def create(request):
    order = next(numbers)
    unpaid.add(order)
    return JsonResponse({"id": order}, status=201)


def pay(request, order):
    unpaid.remove(order)  # an order that is paid twice gives 500
    return JsonResponse({})


urlpatterns = [
    path("admin/", admin.site.urls),
    path("checkout/", login_required(lambda request: HttpResponse(PAGE))),
    path("orders/", login_required(create)),
    path("orders/<int:order>/pay/", login_required(pay)),
]

connection.cursor().execute("PRAGMA synchronous = OFF")
call_command("migrate", verbosity=0)
User.objects.create_superuser("annroe", password=sys.argv[2])
server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
server.set_app(get_wsgi_application())
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
