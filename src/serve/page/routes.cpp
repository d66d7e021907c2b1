#include "serve/front_end.h"
#include "serve/page/documents.h"
#include "serve/page/drawings.h"
#include "serve/page/files.h"

namespace tercel::serve {
namespace {

// The page makes no markup from text. This has the browser see to that, and to its staying at home.
constexpr std::string_view page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";
// For all else, such as a graph's picture that is opened by itself.
constexpr std::string_view inert_policy = "default-src 'none'; sandbox";

std::string_view content_type(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".json")) return "application/json";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/plain; charset=utf-8";
}

Document document(std::string_view name, std::string body) {
  const std::string_view policy = name.ends_with(".html") ? page_policy : inert_policy;
  return {std::string(content_type(name)),
          std::move(body),
          {{"Content-Security-Policy", std::string(policy)},
           {"X-Content-Type-Options", "nosniff"},
           {"Cache-Control", "no-cache"}}};
}

}  // namespace

std::vector<PageRoute> page_routes(Service& service) {
  using Star = std::string_view;
  std::vector<PageRoute> routes{
      {"/page/status", [&](Star) { return document(".json", page::status_of(service)); }},
      {"/page/models/*",
       [&](Star name) { return document(".json", page::description_of(*service.find(name))); }},
      {.pattern = "/page/models/*/graph.dot",
       .answer =
           [&](Star name) {
             return document(".dot", service.find(name)->session.model().to_dot());
           },
       .slow = true},
      {.pattern = "/page/models/*/graph.svg",
       .answer = [&service, drawings = std::make_shared<page::Drawings>()](
                     Star name) { return document(".svg", drawings->of(service.find(name))); },
       .slow = true},
  };
  for (const page::File& file : page::files()) {
    routes.push_back({file.name == "index.html" ? "/" : fmt::format("/page/{}", file.name),
                      [&file](Star) { return document(file.name, std::string(file.contents)); }});
  }
  return routes;
}

}  // namespace tercel::serve
